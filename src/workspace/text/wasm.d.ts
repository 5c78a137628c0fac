/** With `type: "file"`, Bun gives the path of the file, which it embeds in the executable. */
declare module "*.wasm" {
  const path: string;
  export default path;
}
