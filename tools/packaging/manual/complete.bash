# shellcheck shell=bash
# The build puts the array _stalldx_grammar in front of this file.
declare -gA _stalldx_grammar

# The one word of $2 that $1 is or begins.
_stalldx_resolve() {
	local name matches=()

	for name in $2; do
		[[ $name == "$1" ]] && matches=("$name") && break
		[[ $name == "$1"* ]] && matches+=("$name")
	done
	((${#matches[@]} == 1)) && echo "${matches[0]}"
}

_stalldx_offer() {
	local word

	for word in $1; do
		[[ $word == "$current"* ]] && COMPREPLY+=("$word")
	done
}

# Offer the ids that `stalldx $1` lists.
_stalldx_offer_ids() {
	_stalldx_offer "$(timeout 2 "${COMP_WORDS[0]}" -j "${socket[@]}" "$1" 2>/dev/null |
		grep -o '"id": *[0-9]*' | tr -dc '0-9\n')"
}

# Complete the placeholder $1, which belongs to the object or keyword $2.
_stalldx_offer_value() {
	case $1 in
	ID | '[ID]') _stalldx_offer_ids "$2" ;;
	DIR) compopt -o dirnames 2>/dev/null ;;
	F | M | *FILE* | OUT* | PATH | MODEL*) compopt -o default 2>/dev/null ;;
	*'|'*) _stalldx_offer "${1//|/ }" ;;
	esac
}

# Complete what follows the verb: $1 is "OBJECT VERB", the rest are the words so far.
_stalldx_arguments() {
	local command=$1 unused=" ${_stalldx_grammar[$1:keywords]}" operands operand keyword
	shift

	read -ra operands <<<"${_stalldx_grammar[$command:operands]}"
	for operand in "${operands[@]}"; do
		if (($# == 0)); then
			_stalldx_offer_value "$operand" "${command% *}"
			[[ $operand == '['* ]] || return
		fi
		[[ $operand == '['* && ($# == 0 || $unused == *" $1 "*) ]] && break
		shift
	done
	while (($#)); do
		keyword=$(_stalldx_resolve "$1" "$unused") || return
		if (($# == 1)); then
			[[ $keyword == id ]] && operand=${command% *} || operand=$keyword
			_stalldx_offer_value "${_stalldx_grammar[$command $keyword:value]}" "$operand"
			return
		fi
		unused=${unused/ $keyword / }
		shift 2
	done
	_stalldx_offer "$unused"
}

# Set `words` to the finished words without the options. Readline has split 03:12 in three.
_stalldx_read_line() {
	local i

	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--socket)
			[[ ${COMP_WORDS[i + 1]} == = ]] && ((i++))
			socket=(--socket "${COMP_WORDS[++i]}")
			;;
		-?*) ;;
		:) ((i++)) ;;
		*) words+=("${COMP_WORDS[i]}") ;;
		esac
	done
}

_stalldx() {
	local current=${COMP_WORDS[COMP_CWORD]} words=() socket=() object verbs verb first
	COMPREPLY=()

	_stalldx_read_line
	if [[ ${COMP_WORDS[COMP_CWORD - 1]} == --socket ]]; then
		_stalldx_offer_value PATH
	elif [[ $current == -* ]]; then
		_stalldx_offer '--json --pretty --debug --socket --version --help'
	elif ((${#words[@]} == 0)); then
		_stalldx_offer "${_stalldx_grammar[objects]}"
	elif object=$(_stalldx_resolve "${words[0]}" "${_stalldx_grammar[objects]}"); then
		verbs=${_stalldx_grammar[$object:verbs]}
		first="$object ${verbs%% *}"
		if [[ $verbs && ${#words[@]} == 1 ]]; then
			_stalldx_offer "$verbs help"
		elif [[ ! $verbs || " ${_stalldx_grammar[$first:keywords]}" == *" ${words[1]} "* ]]; then
			_stalldx_arguments "$first" "${words[@]:1}"
		elif verb=$(_stalldx_resolve "${words[1]}" "$verbs"); then
			_stalldx_arguments "$object $verb" "${words[@]:2}"
		fi
	fi
	return 0
}

complete -F _stalldx stalldx
