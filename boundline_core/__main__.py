from boundline_core.cli import main

raise SystemExit(main())
