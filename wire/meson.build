wire = declare_dependency(dependencies: [support, http_parser])
