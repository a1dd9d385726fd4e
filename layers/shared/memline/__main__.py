"""The start of the `memline` command."""

import gc


def main() -> None:
    # Importing makes many objects and no garbage, and the collector would go through them again and again.
    gc.set_threshold(50_000)
    from memline import cli

    try:
        cli.main()
    finally:
        gc.freeze()  # Or Python goes through all of them once more as it exits.


if __name__ == "__main__":
    main()
