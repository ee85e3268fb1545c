package function

import (
	"regexp"
	"strings"
)

var _ = register("Regular expressions", regexpFunctions)

// expression is a regular expression with its options.
type expression struct {
	*regexp.Regexp
	global bool
}

// expressions compiles the second argument, with the options at the given place.
func expressions(optionsAt int, whole bool) compiler[expression] {
	return from(func(texts []string) (e expression, err error) {
		pattern, caseBlind, dotAll := texts[0], false, false
		for _, option := range textOr(texts, 1, "") {
			switch option {
			case 'c', 'i':
				caseBlind = option == 'i'
			case 'm', 'n', 'p', 's':
				dotAll = option == 's'
			case 'l':
				pattern = regexp.QuoteMeta(texts[0])
			case 'g':
				e.global = true
			case ' ':
			default:
				return e, badValue("%q is not an option of regular expressions; they are c, i, l, m, n, p, s and g", option)
			}
		}
		// The pattern is first compiled alone, so that it cannot close a bracket that is put around it.
		if e.Regexp, err = regexp.Compile(pattern); err == nil && (whole || caseBlind || dotAll) {
			wrapped := "(?" + "i"[:bit(caseBlind)] + "s"[:bit(dotAll)] + ":" + pattern + ")"
			if whole {
				wrapped = "^" + wrapped + "$"
			}
			e.Regexp, err = regexp.Compile(wrapped)
		}
		if err != nil {
			return e, badValue("bad regular expression %s: %.200s", quoted(texts[0]), strings.TrimPrefix(err.Error(), "error parsing regexp: "))
		}
		return e, nil
	}, 1, optionsAt)
}

// noOptions is a place that no argument has.
const noOptions = 99

func regexpFunctions() []Def {
	matches := func(w *sink, r row, e expression) error { return w.bool(e.Match(r.raw(0))) }
	return []Def{
		{Name: "regexp_matches", Aliases: named("regexp_like", "regexp_like_var"), Help: "Whether a pattern matches somewhere in a text.",
			Overloads: one(expressions(2, false).perRow("STRING, STRING, STRING? -> BOOLEAN", matches))},
		{Name: "regexp_full_match", Help: "Whether a pattern matches the whole of a text.",
			Overloads: one(expressions(2, true).perRow("STRING, STRING, STRING? -> BOOLEAN", matches))},
		{Name: "regexp_extract", Help: "The first match, or one of its groups; empty if there is none.",
			Overloads: one(expressions(3, false).perRow("STRING, STRING, LONG?, STRING? -> STRING", func(w *sink, r row, e expression) error {
				text, _ := group(r.raw(0), e.FindSubmatchIndex(r.raw(0)), r.longOr(2, 0))
				return w.borrow(text)
			}))},
		{Name: "regexpExtract", Dialect: Pinot, Help: "The first match, or one of its groups; a default if there is none.",
			Overloads: one(expressions(noOptions, false).perRow("STRING, STRING, LONG, STRING -> STRING", func(w *sink, r row, e expression) error {
				if text, missing := group(r.raw(0), e.FindSubmatchIndex(r.raw(0)), r.long(2)); !missing {
					return w.borrow(text)
				}
				return w.borrow(r.raw(3))
			}))},
		{Name: "regexp_extract_all", Help: "Every match, or one group of each.",
			Overloads: one(expressions(3, false).perRow("STRING, STRING, LONG?, STRING? -> STRING[]", func(w *sink, r row, e expression) error {
				for _, match := range e.FindAllSubmatchIndex(r.raw(0), -1) {
					w.item(group(r.raw(0), match, r.longOr(2, 0)))
				}
				return nil
			}))},
		{Name: "regexp_replace", Dialect: Standard, Help: `A text with the first match, or with option 'g' each, replaced; \1 is a group.`,
			Overloads: one(expressions(3, false).perRow("STRING, STRING, STRING, STRING? -> STRING", func(w *sink, r row, e expression) error {
				matches := e.FindAllSubmatchIndex(r.raw(0), 1-2*int(bit(e.global)))
				return replaceMatches(w, r.raw(0), matches, r.raw(2), '\\')
			}).failing())},
		{Name: "regexpReplace", Aliases: named("regexpReplaceVar"), Dialect: Pinot,
			Help:      "A text with every match from a place, or only the nth from 0, replaced; $1 is a group.",
			Overloads: one(expressions(5, false).perRow("STRING, STRING, STRING, LONG?, LONG?, STRING? -> STRING", replaceAsPinot).failing())},
		{Name: "regexp_split_to_array", Aliases: named("string_split_regex", "str_split_regex"), Help: "The parts of a text between matches.",
			Overloads: one(expressions(2, false).perRow("STRING, STRING, STRING? -> STRING[]", splitAtMatches))},
		{Name: "regexp_escape", Help: "A pattern that matches a text literally.", Overloads: one(perRow("STRING -> STRING", func(w *sink, r row) error {
			for _, c := range r.raw(0) {
				if c < 0x80 && !isAlphanumeric(c) && c != '_' {
					w.writeByte('\\')
				}
				w.writeByte(c)
			}
			return nil
		}))},
	}
}

func isAlphanumeric(c byte) bool { return (c|0x20)-'a' < 26 || c-'0' < 10 }

func group(s []byte, match []int, n int64) (text []byte, missing bool) {
	if n < 0 || n >= int64(len(match)/2) || match[2*n] < 0 {
		return nil, true
	}
	return s[match[2*n]:match[2*n+1]], false
}

// replaceMatches takes marker and a digit in replacement as a group.
func replaceMatches(w *sink, s []byte, matches [][]int, replacement []byte, marker byte) error {
	done := 0
	for _, match := range matches {
		w.write(s[done:match[0]])
		for i := 0; i < len(replacement); i++ {
			c, isLast := replacement[i], i == len(replacement)-1
			switch {
			case !isLast && c == marker && replacement[i+1]-'0' < 10:
				i++
				n := int64(replacement[i] - '0')
				if n >= int64(len(match)/2) {
					return badValue("the replacement %s uses group %d, which the pattern does not have", quoted(replacement), n)
				}
				text, _ := group(s, match, n)
				w.write(text)
			case !isLast && c == '\\' && (marker != '\\' || replacement[i+1] == '\\'):
				i++
				w.writeByte(replacement[i])
			case c == marker:
				return badValue("the replacement %s has %c without a group's number", quoted(replacement), marker)
			default:
				w.writeByte(c)
			}
		}
		done = match[1]
	}
	w.write(s[done:])
	return nil
}

func replaceAsPinot(w *sink, r row, e expression) error {
	s := r.raw(0)
	start := charOffset(s, r.longOr(3, 0))
	w.write(s[:start])
	matches := e.FindAllSubmatchIndex(s[start:], -1)
	if nth := r.longOr(4, -1); nth >= int64(len(matches)) {
		matches = nil
	} else if nth >= 0 {
		matches = matches[nth : nth+1]
	}
	return replaceMatches(w, s[start:], matches, r.raw(2), '$')
}

func splitAtMatches(w *sink, r row, e expression) error {
	s, done := r.raw(0), 0
	for _, match := range e.FindAllIndex(s, -1) {
		if match[1] > 0 && match[0] < len(s) {
			w.item(s[done:match[0]], false)
			done = match[1]
		}
	}
	w.item(s[done:], false)
	return nil
}
