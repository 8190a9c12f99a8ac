"""`python -m workbench`."""

from workbench.cli import program

if __name__ == "__main__":
    raise SystemExit(program())
