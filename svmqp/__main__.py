from svmqp.cli import main

raise SystemExit(main())
