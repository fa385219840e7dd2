# shellcheck shell=bash
# Bash completion for qodersbx, which supplies the candidates itself.

_qodersbx() {
    local answer typed=${COMP_WORDS[COMP_CWORD]}
    mapfile -t answer < <(command qodersbx --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]-} in
    words)
        COMPREPLY=("${answer[@]:1}")
        ;;
    command\ *)
        local first=${answer[0]#command }
        if declare -F _command_offset >/dev/null; then
            _command_offset "$first"
        elif ((first == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -c -- "$typed")
        else
            compopt -o default
        fi
        ;;
    *)
        compopt -o default
        ;;
    esac
}

complete -F _qodersbx qodersbx
