// scripts/lint.sh installs eslint outside the checkout, and names that folder in NODE_PATH.
import { createRequire } from "node:module";

const { configs } = createRequire(import.meta.url)("@eslint/js");
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Names are text: use el()." }));
const unlinkable = "ExportDefaultDeclaration, ImportDefaultSpecifier, ImportNamespaceSpecifier, ImportExpression, ExportSpecifier";

export default [
  configs.recommended,
  {
    files: ["**/assets/*.js"],
    rules: {
      "no-undef": "off", // tsc knows the browser's names
      eqeqeq: "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...markup],
      "no-restricted-syntax": ["error", { selector: unlinkable, message: "page.go links only named imports and exported declarations." }],
    },
  },
];
