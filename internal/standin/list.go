package standin

import "strconv"

// PageSize is how many items a page holds at most, whatever is asked, so that a short list has several.
const PageSize = 2

// Page returns the page of a list that a cursor names, the first for "", and the cursor of the next, if any.
func Page[T any](all []T, cursor string) (page []T, next *string) {
	from, _ := strconv.Atoi(cursor)
	page = all[min(from, len(all)):]
	if len(page) <= PageSize {
		return page, nil
	}
	return page[:PageSize], new(strconv.Itoa(from + PageSize))
}

// HasLabels reports whether all of wanted are among labels.
func HasLabels(labels, wanted map[string]string) bool {
	for name, value := range wanted {
		if labels[name] != value {
			return false
		}
	}
	return true
}
