// Drives Atlassian's JQL parser. Reads one query a line, as a JSON string, and answers each with its
// tree or its first error. Names and values are given as written, since the parser mangles \uXXXX.
const readline = require("node:readline");
const { JastBuilder } = require("@atlaskit/jql-ast");

function field({ text, properties }) {
  if (properties?.length) throw new Error("entity property");
  return text;
}

function operand(node) {
  if (node.operandType === "keyword") return null;
  if (node.operandType === "list") return node.values.map(operand);
  if (node.operandType === "value") return node.text;
  return { function: node.function.text, arguments: node.arguments.map(({ text }) => text) };
}

function condition(node) {
  if (node.clauseType === "compound") return { [node.operator.value]: node.clauses.map(condition) };
  if (node.clauseType === "not") return { not: condition(node.clause) };
  return [field(node.field), node.operator.value, operand(node.operand)];
}

function tree(text) {
  const { query, errors } = new JastBuilder().build(text);
  if (errors.length) throw errors[0];
  const order = (query.orderBy?.fields ?? []).map((sort) => [field(sort.field), sort.direction?.value ?? null]);
  return { where: query.where ? condition(query.where) : null, order };
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  try {
    console.log(JSON.stringify({ tree: tree(JSON.parse(line)) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
});
