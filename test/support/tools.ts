/** Returns `call(name, args)`, which runs one of `tools` as a session would, keeping the state that results carry. */
export function caller(tools, state = {}) {
  let calls = 0;
  return async (name, args, signal = new AbortController().signal) => {
    const context = {
      callId: `c${++calls}`,
      signal,
      confirmed: Promise.resolve(),
      state: (key) => state[key],
      emit() {},
      note() {},
    };
    try {
      const output = await tools
        .find((tool) => tool.name === name)
        .prepare(args)
        .run(context);
      Object.assign(state, output.state);
      return output;
    } catch (error) {
      return { content: error.message, isError: true };
    }
  };
}
