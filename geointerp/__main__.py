from geointerp.cli.app import main

main()
