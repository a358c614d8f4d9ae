-- Keeps some notes.
write_notes(args.notes, #KEYS - #args.notes)
