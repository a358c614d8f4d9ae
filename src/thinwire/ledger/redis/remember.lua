-- Keeps some notes.
write_notes(args.notes)
