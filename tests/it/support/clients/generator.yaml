# Without these, openapi-python-client leaves out the routes that take or give YAML or JSON Lines.
content_type_overrides:
  application/yaml: application/octet-stream
  application/x-ndjson: application/octet-stream
