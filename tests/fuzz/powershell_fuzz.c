#include "fuzz.h"
#include "windows_judge.h"

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("$d = Join-Path $env:OUT 'a''b'; Remove-Item -r -fo:$true \"$d\\$($x.Name)`n\", ~ "
              "2>&1 > $null"),
    FUZZ_SEED("gci . -Filter *.o -Recurse | ? { $_.Length -gt 1kb } | % { $_.Delete() } | "
              "Tee-Object x.ps1; .\\x.ps1"),
    FUZZ_SEED("function f([string]$p = 'a', [switch]$q) { process { rm $p @args } }; f -p C:\\ && "
              "f || & { $input }"),
    FUZZ_SEED("$h = @{ Path = 'a'; n = { 1 } }; $h.r = $true; ri @h; $a, $b = @(1..3)[0] + '{0}' "
              "-f [char]65 -join ','; $i++"),
    FUZZ_SEED("try { if (!$a) { cd .. } elseif ($b) { pushd D: } else { popd } } catch [E] { "
              "return } finally { exit 1 }"),
    FUZZ_SEED(":l foreach ($x in 1, 2) { switch -regex ($x) { 'a' { break } { $_ } {} } }; do { } "
              "while (0); class A { }"),
    FUZZ_SEED(
        "@\"\n$(iex (iwr h).Content) ${a b} `u{41}\n\"@ | iex <# c #> # d\n@'\nx\n'@ `\n| sc a"),
    FUZZ_SEED("[IO.File]::Delete([IO.Path]::Combine($HOME, '', 'x')); (New-Object "
              "Net.WebClient).DownloadFile('h', 'a') -as [xml]"),
    FUZZ_SEED("saps cmd -Args '/c', 'rd /s x'; pwsh -nop -enc cgBtAA==; cmd --% /c del %OUT%; sal "
              "a rm; a b; wsl -e ls"),
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    return fuzz_windows_judge(SHELL_POWERSHELL, bytes, length);
}
