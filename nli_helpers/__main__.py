from nli_helpers.cli import as_process

raise SystemExit(as_process())
