from wheel_packer.pack import main

main()
