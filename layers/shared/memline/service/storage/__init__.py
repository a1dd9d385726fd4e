"""How data lies in the store: keys, stored records, transactions, and the writes that every feature shares."""
