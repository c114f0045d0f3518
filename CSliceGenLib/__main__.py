"""`python -m CSliceGenLib` is the `cslicegen` command."""

from CSliceGenLib.cli.main import main

raise SystemExit(main())
