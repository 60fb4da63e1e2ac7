from ranc.cli.main import main

main()
