MISTAKES = {
    "accuracy_when_sure": ("right[sure].mean()", "(right & sure).mean()"),
    "my_system": ("make_pipeline(vectors, LinearSVC())", "LinearSVC()"),
}
