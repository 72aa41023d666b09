from gitmesh.hook import main

raise SystemExit(main())
