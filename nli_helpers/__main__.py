from nli_helpers.cli import main

raise SystemExit(main())
