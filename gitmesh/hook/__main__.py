from gitmesh.hook import main

main()
