// scripts/lint.sh installs eslint outside the checkout, and names that folder in NODE_PATH.
import { createRequire } from "node:module";

const { configs } = createRequire(import.meta.url)("@eslint/js");
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Names are text: use el().",
}));
const unlinkable = {
  selector: "ExportDefaultDeclaration, ImportDefaultSpecifier, ImportNamespaceSpecifier, ImportExpression, " +
    "ExportSpecifier",
  message: "page.go links only named imports and exported declarations.",
};
const countInTest = {
  selector: ":matches(IfStatement, WhileStatement) > .test UpdateExpression",
  message: "Count on a line of its own.",
};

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
      "no-restricted-syntax": ["error", unlinkable, countInTest],
      "no-cond-assign": ["error", "always"],
      "max-len": ["error", 120],
    },
  },
];
