from duelrank_service.cli import main

main()
