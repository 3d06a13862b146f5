torcc_test(orbitals LINK torcc_orbitals torcc_plan RANKS 2 3 NODES 3)
