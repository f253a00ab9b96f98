proxy = declare_dependency(dependencies: [fixtures, lmdb])
