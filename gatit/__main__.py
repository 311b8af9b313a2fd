from gatit.cli import main

main()
