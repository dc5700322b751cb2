from segcrf.cli import main

main()
