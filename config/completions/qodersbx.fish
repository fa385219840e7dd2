# Fish completion for qodersbx, which supplies the candidates itself.

function __qodersbx_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -e words[1]
    set -l answer (command qodersbx --complete $words "$typed" 2>/dev/null)
    switch "$answer[1]"
        case words
            string join \n -- $answer[2..]
        case 'command *'
            set -l first (string split ' ' -- $answer[1])[2]
            complete -C (string join ' ' -- (string escape -- $words[$first..]) "$typed")
        case '*'
            complete -C "__qodersbx_any_file $typed"
    end
end

complete -c qodersbx -f -a '(__qodersbx_complete)'
