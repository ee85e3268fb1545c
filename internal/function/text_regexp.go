package function

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

var _ = register("Regular expressions", regexpFunctions)

// expression is a regular expression with its options.
type expression struct {
	*regexp.Regexp
	global    bool
	looksBack bool // It may test what lies before a match, so a search cannot resume on the rest of a text.
}

// maxHeldMatches is how many matches in one value an expression that looks back may have.
const maxHeldMatches = 1 << 18

// each calls f with the places of each match and its groups, until f returns false.
func (e expression) each(s []byte, f func(match []int) bool) error {
	if e.looksBack {
		matches := e.FindAllSubmatchIndex(s, maxHeldMatches+1)
		for i := 0; i < len(matches) && f(matches[i]); i++ {
			if i == maxHeldMatches {
				return badValue("%s matches more than %d times in one value", quoted(e.String()), maxHeldMatches)
			}
		}
		return nil
	}
	for at, lastEnd := 0, -1; at <= len(s); {
		match := e.FindSubmatchIndex(s[at:])
		if match == nil {
			break
		}
		for i, place := range match {
			if place >= 0 {
				match[i] += at
			}
		}
		if match[1] > lastEnd && !f(match) { // An empty match right after another does not count.
			break
		}
		if at, lastEnd = match[1], match[1]; match[0] == at {
			_, n := utf8.DecodeRune(s[at:])
			at += max(n, 1)
		}
	}
	return nil
}

func looksBack(pattern string) bool {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	var visit func(*syntax.Regexp) bool
	visit = func(n *syntax.Regexp) bool {
		return slices.Contains([]syntax.Op{syntax.OpBeginLine, syntax.OpBeginText, syntax.OpWordBoundary, syntax.OpNoWordBoundary}, n.Op) ||
			slices.ContainsFunc(n.Sub, visit)
	}
	return err != nil || visit(tree)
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
		e.looksBack = looksBack(e.String())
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
				return e.each(r.raw(0), func(match []int) bool {
					w.item(group(r.raw(0), match, r.longOr(2, 0)))
					return true
				})
			}).failing())},
		{Name: "regexp_replace", Dialect: Standard, Help: `A text with the first match, or with option 'g' each, replaced; \1 is a group.`,
			Overloads: one(expressions(3, false).perRow("STRING, STRING, STRING, STRING? -> STRING", func(w *sink, r row, e expression) error {
				return e.replace(w, r.raw(0), r.raw(2), '\\', -int64(bit(e.global)))
			}).failing())},
		{Name: "regexpReplace", Aliases: named("regexpReplaceVar"), Dialect: Pinot,
			Help:      "A text with every match from a place, or only the nth from 0, replaced; $1 is a group.",
			Overloads: one(expressions(5, false).perRow("STRING, STRING, STRING, LONG?, LONG?, STRING? -> STRING", replaceAsPinot).failing())},
		{Name: "regexp_split_to_array", Aliases: named("string_split_regex", "str_split_regex"), Help: "The parts of a text between matches.",
			Overloads: one(expressions(2, false).perRow("STRING, STRING, STRING? -> STRING[]", splitAtMatches).failing())},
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

// replace replaces the nth match, from 0, or all if nth is negative.
func (e expression) replace(w *sink, s, replacement []byte, marker byte, nth int64) (failure error) {
	done, seen := 0, int64(0)
	err := e.each(s, func(match []int) bool {
		if seen++; seen <= nth {
			return true
		}
		w.write(s[done:match[0]])
		done, failure = match[1], expand(w, s, match, replacement, marker)
		return nth < 0 && failure == nil
	})
	w.write(s[done:])
	return cmp.Or(failure, err)
}

// expand writes replacement, where marker and a digit stand for a group.
func expand(w *sink, s []byte, match []int, replacement []byte, marker byte) error {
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
	return nil
}

func replaceAsPinot(w *sink, r row, e expression) error {
	s := r.raw(0)
	start := charOffset(s, r.longOr(3, 0))
	w.write(s[:start])
	return e.replace(w, s[start:], r.raw(2), '$', r.longOr(4, -1))
}

func splitAtMatches(w *sink, r row, e expression) error {
	s, done := r.raw(0), 0
	err := e.each(s, func(match []int) bool {
		if match[1] > 0 && match[0] < len(s) {
			w.item(s[done:match[0]], false)
			done = match[1]
		}
		return true
	})
	w.item(s[done:], false)
	return err
}
