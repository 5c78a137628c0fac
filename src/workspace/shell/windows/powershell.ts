// These scripts must run on Windows PowerShell 5.1, which every Windows has.
import type { ShellDialect } from "./dialect.ts";

/**
 * Larger collections are not saved. A file object takes about 4 KB, and every later command would read and write it
 * again.
 */
const MAX_ITEMS = 2000;

/** PowerShell treats typographic quotes as plain ones, so they are escaped too. */
const quote = (text: string): string => `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;

/** Records the variables, functions and aliases of a new process, so that only those which commands add are saved. */
const PROLOGUE = `
[Console]::OutputEncoding = $OutputEncoding = [Text.UTF8Encoding]::new($false)
$ProgressPreference = 'SilentlyContinue'
$__cjh_own = @(Get-Variable | ForEach-Object { $_.Name }) + '_', 'PSItem', 'LASTEXITCODE', 'Matches', 'foreach', 'switch'
$__cjh_functions = @(Get-ChildItem Function: | ForEach-Object { $_.Name })
$__cjh_aliases = @(Get-ChildItem Alias: | ForEach-Object { $_.Name })`;

const RESTORE = `
$__cjh_state = [Management.Automation.PSSerializer]::Deserialize($__cjh_saved)
foreach ($__cjh_name in @([Environment]::GetEnvironmentVariables().Keys)) {
  if (-not $__cjh_state.env.ContainsKey($__cjh_name)) { Remove-Item -LiteralPath "Env:$__cjh_name" -ErrorAction Ignore }
}
foreach ($__cjh_each in $__cjh_state.env.GetEnumerator()) { [Environment]::SetEnvironmentVariable($__cjh_each.Key, $__cjh_each.Value) }
foreach ($__cjh_each in $__cjh_state.variables.GetEnumerator()) { Set-Variable $__cjh_each.Key $__cjh_each.Value -ErrorAction Ignore }
foreach ($__cjh_each in $__cjh_state.functions.GetEnumerator()) { Set-Item -LiteralPath "Function:$($__cjh_each.Key)" $__cjh_each.Value }
foreach ($__cjh_each in $__cjh_state.aliases.GetEnumerator()) { Set-Alias $__cjh_each.Key $__cjh_each.Value -ErrorAction Ignore }`;

/** A module's functions are left out: they need the module, which loads by itself when one is called. */
const SAVE = `
$__cjh_state = @{ env = @{}; variables = @{}; functions = @{}; aliases = @{} }
foreach ($__cjh_each in [Environment]::GetEnvironmentVariables().GetEnumerator()) { $__cjh_state.env[$__cjh_each.Key] = $__cjh_each.Value }
foreach ($__cjh_each in Get-Variable) {
  if ($__cjh_own -contains $__cjh_each.Name -or $__cjh_each.Name -like '__cjh_*') { continue }
  if ($__cjh_each.Value -is [Collections.ICollection] -and $__cjh_each.Value.Count -gt ${MAX_ITEMS}) {
    [Console]::Error.WriteLine('[$' + $__cjh_each.Name + ' has over ${MAX_ITEMS} items, so the next command will not have it.]')
  } else { $__cjh_state.variables[$__cjh_each.Name] = $__cjh_each.Value }
}
foreach ($__cjh_each in Get-ChildItem Function:) {
  if ($__cjh_functions -notcontains $__cjh_each.Name -and -not $__cjh_each.Module) { $__cjh_state.functions[$__cjh_each.Name] = $__cjh_each.Definition }
}
foreach ($__cjh_each in Get-ChildItem Alias:) {
  if ($__cjh_aliases -notcontains $__cjh_each.Name -and -not $__cjh_each.Module) { $__cjh_state.aliases[$__cjh_each.Name] = $__cjh_each.Definition }
}
$__cjh_folder = $ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath
[IO.File]::WriteAllText($__cjh_file, $__cjh_folder + [char]0 + [Management.Automation.PSSerializer]::Serialize($__cjh_state, 2) + [char]0)`;

/**
 * The command is first parsed by itself, so that an unfinished one cannot swallow the appended line. The exit code is
 * the last statement's, as in bash. In 5.1, a program whose stderr is redirected counts as failed as soon as it writes
 * there. Without `-Width`, tables are cut to the width of the hidden console.
 */
const RUN = `
$__cjh_ok = $true
$null = [ScriptBlock]::Create($__cjh_command)
. ([ScriptBlock]::Create($__cjh_command + [char]10 + [char]10 + '$__cjh_ok = $?')) | Out-String -Stream -Width 200
$__cjh_code = if ($__cjh_ok) { 0 } elseif ($LASTEXITCODE) { $LASTEXITCODE } elseif ($Error[0].FullyQualifiedErrorId -like 'NativeCommandError*') { 0 } else { 1 }`;

/** Prints only the error's message, because PowerShell's own report would quote this script. */
const REPORT = `
$__cjh_code = 1
$__cjh_error = $_.Exception
if ($__cjh_error.InnerException -is [Management.Automation.ParseException]) { $__cjh_error = $__cjh_error.InnerException }
[Console]::Error.WriteLine($__cjh_error.Message)`;

export const powerShell: ShellDialect = {
  args: [
    ...["-NoLogo", "-NoProfile", "-NonInteractive"],
    // This is PowerShell 7's default. Under the default of 5.1, `npm` fails because it is the script npm.ps1.
    ...["-ExecutionPolicy", "RemoteSigned"],
    ...["-Command", ". ([ScriptBlock]::Create([IO.StreamReader]::new([Console]::OpenStandardInput()).ReadToEnd()))"],
  ],
  env: { POWERSHELL_UPDATECHECK: "Off" },

  script({ command, cwd, home, saved, stateFile }) {
    const state = saved?.split("\0")[1];
    const enter = (folder: string): string => `Set-Location -LiteralPath ${quote(folder)} -ErrorAction Stop`;
    const epilogue = stateFile ? `$__cjh_file = ${quote(stateFile)}${SAVE}` : "Get-Job | Receive-Job -Wait";
    return [
      PROLOGUE,
      state ? `$__cjh_saved = ${quote(state)}${RESTORE}` : "",
      `try { ${enter(cwd)} } catch { ${enter(home)} }`,
      // .NET resolves relative paths against this folder, not against PowerShell's location.
      "[Environment]::CurrentDirectory = $PWD.ProviderPath",
      `$__cjh_command = ${quote(command)}`,
      `try { ${RUN} } catch { ${REPORT} } finally { ${epilogue} }`,
      "exit $__cjh_code",
    ].join("\n");
  },

  folderIn: (saved) => /^([^\0]+)\0[^\0]+\0$/.exec(saved)?.[1],
};
