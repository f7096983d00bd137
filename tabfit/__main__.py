from tabfit.cli import main

main()
