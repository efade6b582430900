# `sam build` runs this for the BuildStamp of template.yaml.
build-BuildStamp:
	date -u >"$(ARTIFACTS_DIR)/built"
