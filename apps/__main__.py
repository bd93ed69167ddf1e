"""`python -m tsim.apps` is the `tsim` command."""

from tsim.apps.main import main

main()
