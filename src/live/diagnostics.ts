/** The checks of the installation that front ends may show. They need no session. */
export { examine, examineSandbox } from "../harness/doctor.ts";
