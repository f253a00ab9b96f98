names = ['observation']
