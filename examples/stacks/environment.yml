channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - langgraph=1.1.3
  - langchain-core=1.2.20
  - langgraph-checkpoint=4.0.1
  - langgraph-prebuilt=1.0.8
  - langsmith=0.7.22
  - pydantic=2.14.1
  - anyio=4.15.1
  - mcp=1.28.1
