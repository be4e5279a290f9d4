MISTAKES = {
    "training_rows": ('~table["writer"].isin(test_writers)', 'table["prompt"] != prompt'),
    "absorbing_l1": (" - confusion.loc[l1, l1]", ""),
}
