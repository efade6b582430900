// For the playground's scripts.
module.exports = [
  require("@eslint/js").configs.recommended,
  {
    languageOptions: { globals: require("globals").browser },
    rules: { eqeqeq: "error", "prefer-const": "error" },
  },
];
