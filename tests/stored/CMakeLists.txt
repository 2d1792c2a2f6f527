avocet_tests()
