// Says what a file is when it is not what its name promises.
import { type ByteSource, DataError, head, latin1 } from "./source.ts";

interface Impostor {
  /** Matches the start of the file, read as Latin-1. */
  readonly sign: RegExp;
  readonly what: string;
  readonly help?: string;
}

const fetchAgain = "fetch it again, from the address of the raw file, and signed in if the site asks for that";

const lfsPointer: Impostor = {
  sign: /^version https:\/\/git-lfs\S*\s+(oid |$)/,
  what: "it is a Git LFS pointer, and `git lfs pull` fetches the data",
};

/** What people get in place of the file that they meant to fetch. */
const failedDownloads: readonly Impostor[] = [
  { sign: /^$/, what: "it is empty" },
  lfsPointer,
  { sign: /^\0{256}/, what: "it starts with zeros, which an unfinished download leaves", help: "fetch it again" },
  {
    sign: /^(ï»¿)?\s*(<!--.*?-->\s*)*<(!doctype html|html|head|body|title|\?xml|error>)/is,
    what: "it is a web page, which a failed download leaves",
    help: fetchAgain,
  },
  {
    sign: /^(\{\s*"error"\s*:|(\d{3}:? |Entry |Repository )?Not Found\s*$|Access to \w+ \S+ is restricted|Invalid username or password)/i,
    what: "it is a server's error message, which a failed download leaves",
    help: fetchAgain,
  },
];

const saveAsTable = 'open it in a spreadsheet program, and save it as "CSV UTF-8"';
const convertPickle =
  'convert it in Python: `safetensors.torch.save_file({k: v.contiguous().clone() for k, v in torch.load(path, "cpu", weights_only=True).items()}, "model.safetensors")`';
const unpack = "unpack it first: of compressed files, Quoin reads only gzip";

const otherFormats: readonly Impostor[] = [
  { sign: /^PK.{28}[^\0]{0,200}?\/data\.pkl/s, what: "it is a PyTorch pickle", help: convertPickle },
  { sign: /^\x80.\x8a\nl\xfc\x9cF/s, what: "it is a PyTorch pickle", help: convertPickle },
  { sign: /^PK.{28}(\[Content_Types\]|_rels\/|xl\/|docProps\/)/s, what: "it is an Excel workbook", help: saveAsTable },
  { sign: /^PK.{28}mimetypeapplication\/vnd\.oasis/s, what: "it is an OpenDocument file", help: saveAsTable },
  { sign: /^\xd0\xcf.\xe0\xa1\xb1/s, what: "it is an Excel workbook", help: saveAsTable },
  { sign: /^PK[^ -~\t\r\n]{2}/, what: "it is a zip archive" },
  { sign: /^\x93NUMPY/, what: "it is an npy file" },
  { sign: /^.{4}\0{4}\{/s, what: "it looks like a safetensors file" },
  { sign: /^\x80[^\0 -\xff]/, what: "it is a Python pickle", help: "save its arrays from Python with `numpy.savez`" },
  { sign: /^\x89HDF/, what: "it is an HDF5 file" },
  { sign: /^GGUF[^ -~]\0/, what: "it is a GGUF file" },
  { sign: /^PAR1[^ -~]/, what: "it is a Parquet file" },
  { sign: /^%PDF-/, what: "it is a PDF document" },
  { sign: /^(BZh\d1AY|\xfd7zXZ|\(\xb5\/\xfd|7z\xbc\xaf)/, what: "it is compressed", help: unpack },
];

const plainText: Impostor = { sign: /^[\t\n\r -~]+$/, what: "it is text" };

function recognise(source: ByteSource, impostors: readonly Impostor[], prefix: string): DataError | undefined {
  const start = latin1(head(source, 512));
  const found = impostors.find(({ sign }) => sign.test(start));
  return found && new DataError(prefix + found.what, found.help ? [`help: ${found.help}`] : []);
}

/** Plain bytes or text may be anything, even empty or a web page, except this. */
export const pointerFault = (source: ByteSource): DataError | undefined => recognise(source, [lfsPointer], "");

/** For a format with no signature of its own: the error, if the file is plainly something else. */
export const impostorOf = (format: string, source: ByteSource): DataError | undefined =>
  recognise(source, [...failedDownloads, ...otherFormats], `it is not ${format}: `);

/** The error for a file that does not start as its format does. */
export const notA = (format: string, source: ByteSource): DataError =>
  impostorOf(format, source) ??
  recognise(source, [plainText], `it is not ${format}: `) ??
  new DataError(`it is not ${format}`);
