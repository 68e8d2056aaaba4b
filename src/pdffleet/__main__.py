from pdffleet.cli import main

main()
