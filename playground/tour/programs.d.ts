// The bundler gives a program that is imported this way as its text.
declare module "*.qn?raw" {
  const text: string;
  export default text;
}
