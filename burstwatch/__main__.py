from burstwatch.cli import main

main()
