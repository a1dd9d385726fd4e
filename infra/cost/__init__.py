"""`make bench-cost`: counts the requests of each kind of operation on the local stack, and prices a month of them."""
