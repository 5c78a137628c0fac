import * as v from "valibot";
import { absolutePath, type Place } from "../workspace/paths.ts";
import { matchName } from "../workspace/text/names.ts";

/**
 * Turns a typed path into the absolute path of the file that it means. This happens once, as the arguments are
 * validated, so the path that a call declares to the guard is the path that it opens.
 */
export const resolvePathIn = (place: Place): v.TransformAction<string, string> =>
  v.transform((typed) => matchName(absolutePath(place, typed)));

export const pathArgument = (place: Place): v.GenericSchema<string> => v.pipe(v.string(), resolvePathIn(place));
