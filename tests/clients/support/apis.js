// The four model APIs, as far as a tool call needs them.
//   tools(body)    the names of the tools that a request offers
//   results(body)  the text of each tool result in it
//   reply(call)    the events that make this call, {id, name, input}, or that end the turn if there is none

const flatten = (content) =>
  typeof content === "string" ? content : content.map((block) => block.text ?? "").join("\n");

export const anthropic = {
  path: /\/messages(\?|$)/,
  tools: (body) => (body.tools ?? []).map((tool) => tool.name),
  results: (body) =>
    body.messages
      .flatMap((message) => message.content)
      .filter((block) => block.type === "tool_result")
      .map((block) => flatten(block.content)),
  reply(call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = {
      id: `msg_${call?.id}`,
      type: "message",
      role: "assistant",
      model: "scripted",
      content: [],
      usage,
    };
    const [block, delta] = call
      ? [
          { type: "tool_use", id: call.id, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: "Done." },
        ];
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

export const responses = {
  path: /\/responses$/,
  tools: (body) =>
    [body, ...body.input]
      .flatMap((item) => item.tools ?? [])
      .flatMap((tool) => tool.tools ?? tool)
      .map((tool) => tool.name),
  results: (body) =>
    body.input.filter((item) => item.type === "custom_tool_call_output").map((item) => flatten(item.output)),
  reply(call) {
    const response = { id: `response_${call?.id}`, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } };
    const item = call
      ? { type: "custom_tool_call", call_id: call.id, name: call.name, input: call.input }
      : { type: "message", role: "assistant", id: "last", content: [{ type: "output_text", text: "Done." }] };
    return [
      { type: "response.created", response },
      { type: "response.output_item.done", item },
      { type: "response.completed", response },
    ];
  },
};

export const gemini = {
  path: /:streamGenerateContent/,
  tools: (body) => (body.tools ?? []).flatMap((group) => group.functionDeclarations ?? []).map((tool) => tool.name),
  results: (body) =>
    body.contents
      .flatMap((content) => content.parts)
      .filter((part) => part.functionResponse)
      .map(({ functionResponse: { response } }) => response.output ?? response.error),
  reply(call) {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: "Done." };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
};

export const chat = {
  path: /\/chat\/completions$/,
  tools: (body) => (body.tools ?? []).map((tool) => tool.function.name),
  results: (body) => body.messages.filter(({ role }) => role === "tool").map(({ content }) => flatten(content)),
  reply(call) {
    const invocation = call && { name: call.name, arguments: JSON.stringify(call.input) };
    const delta = call
      ? { tool_calls: [{ index: 0, id: call.id, type: "function", function: invocation }] }
      : { content: "Done." };
    return [
      { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
      { choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }] },
    ];
  },
};
