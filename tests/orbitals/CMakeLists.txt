torcc_test(orbitals LINK torcc_orbitals torcc_plan RANKS 2 NODES 3)
