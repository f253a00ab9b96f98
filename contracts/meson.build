contracts = declare_dependency(dependencies: [simulator, libyaml])
